"""From a grid of text to a Table whose figures know their period, unit, scale and sign."""
