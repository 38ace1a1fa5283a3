"""What people read: sheets and views of a filing."""
