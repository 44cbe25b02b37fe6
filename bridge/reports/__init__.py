"""What is printed or sent on request: the status, and a period summed up."""
