"""From words at positions, as PDF and fixed-width text have them, to paragraphs and grids."""
