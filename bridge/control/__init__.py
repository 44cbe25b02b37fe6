"""Commands and buttons from the phone. Importing this package does not load the Telegram library."""
