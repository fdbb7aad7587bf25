"""From a query to an answer: search, ranking, layered context, tunnels, compaction."""
