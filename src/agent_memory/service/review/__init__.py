"""What a person looks through and decides in the console."""
