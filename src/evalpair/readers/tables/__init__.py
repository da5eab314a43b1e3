"""Tables in any format: a grid of text first, then roles, scores and runs."""
