# The paper's questions about books, on the part of Book-Crossing where models have something to
# learn, with our defaults. docs/paper.md has the results.

datasets: [books-5-core]
seeds: [1]
groups: [age]

sources:
  books-5-core: {base: book-crossing, k_core: 5}
