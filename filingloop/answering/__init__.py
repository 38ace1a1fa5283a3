"""From a question and a Document to an Answer."""
