"""`python -m tallboy_cli` is the `tallboy` command."""

from tallboy_cli.entry import main

main()
