"""What the person told the agent: limits, instructions and the kind of turn, read by rule from English text."""
