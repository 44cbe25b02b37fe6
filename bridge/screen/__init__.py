"""The screen: a pure function of a snapshot, the bridge's record and the clock."""
