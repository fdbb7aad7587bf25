"""The store as records that name things, not number them: what an export holds and an import merges."""
