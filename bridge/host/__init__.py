"""The machine that the bridge runs on: its state folder and signals."""
