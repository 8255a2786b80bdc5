"""The REST routes and sockets that users and their programs call."""
