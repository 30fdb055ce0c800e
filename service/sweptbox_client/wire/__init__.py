"""What the server and the client share: the encodings, the errors and the models of replies."""
