"""The Textual dashboard. It talks only to the socket."""
