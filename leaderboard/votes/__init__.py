"""What people prefer: blind votes, the ranks that follow from them, and user studies."""
