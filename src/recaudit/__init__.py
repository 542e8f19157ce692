"""Which groups of users does a recommender serve worse, by how much, and is the gap real?"""
