"""What a user does with Sayso, free of Qt."""
