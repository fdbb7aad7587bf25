"""Links similar items of different wings."""
