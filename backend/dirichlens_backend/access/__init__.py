"""Who may reach the server, and from where."""
