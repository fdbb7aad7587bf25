"""The benchmarks that `tallboy bench` runs. They are clients of the socket, like any other."""
