"""What the server and a kernel tell each other."""
