"""What happens to an entry once it is submitted: cancelling, publishing, sharing, moderation and deleting."""
