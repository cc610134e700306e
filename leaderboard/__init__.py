"""Who submitted, and how they rank."""
