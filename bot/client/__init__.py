"""`signoff start` and `signoff ask`. They use only the standard library, so that they start fast."""

COMMANDS = {
    "start": "Start a thread through the API, and print it as JSON.",
    "ask": "Ask the approvers, and exit 0 only if they approve.",
}
