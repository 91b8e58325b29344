shelves: 3
word: first
desk: true
