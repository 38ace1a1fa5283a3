"""The formula route: takes a question apart into line items and arithmetic, and finds each figure in any table."""
