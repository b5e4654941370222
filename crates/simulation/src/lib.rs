//! Only tests: the whole engine in a seeded simulation. `scripts/simulate` runs as many seeds as asked.
