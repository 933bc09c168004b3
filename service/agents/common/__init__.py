"""The parts that the agents' files share. The agents themselves are one folder up."""
