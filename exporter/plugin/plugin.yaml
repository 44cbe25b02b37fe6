name: hermes-exporter
description: Reports what the agent is doing to hermes-exporter, and adds /health. It only observes.
