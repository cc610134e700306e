"""What happens to an entry after it is judged: publishing, moderation, sharing and deleting."""
