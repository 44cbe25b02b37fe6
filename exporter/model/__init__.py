"""Metrics, issues, verdicts and the exposition: the contract with the bridge."""
