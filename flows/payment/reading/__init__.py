"""From what people type or send to a `Payment`: a line, a dialogue or a batch."""
