"""What commands share around a call to the daemon: waiting, paging, and asking before an erasure."""
