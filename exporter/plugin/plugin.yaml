name: hermes-exporter
description: Reports what the agent is doing to hermes-exporter. It only observes.
