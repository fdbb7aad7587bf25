"""What the formats share: reading lines, rows and archives, and the parts that every message has."""
