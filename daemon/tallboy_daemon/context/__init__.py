"""What an agent is told before a prompt, and the summaries of sessions."""
