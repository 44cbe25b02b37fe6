"""Why a model call, a turn or a job failed: a cause from a fixed list, with evidence that holds no free text."""
