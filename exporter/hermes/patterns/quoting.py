"""Records that hold what a user, a model or a tool wrote, with its line ends."""

from exporter.hermes.patterns.pattern import V19, Pattern

LONGEST_QUOTE = 800
"""In bytes. Hermes cuts each of these to 500 characters or fewer."""

QUOTING = (
    Pattern("Tool {} returned error ("),
    Pattern("Prompt: "),
    Pattern("User prompt: "),
    Pattern("Delivered /steer to agent after tool batch"),
    Pattern("Reasoning-only response (no visible content)", V19),
    Pattern("{} (command: "),
    Pattern("Execution {} - Command: "),
    Pattern("[webhook] Response for "),
    Pattern("[sms] inbound from "),
    Pattern("Voice input from user "),
    Pattern("{}ing image with {} prompt: "),
)
