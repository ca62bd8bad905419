@pragma('vm:never-inline')
int stars(List<int> reviews) => reviews.reduce((a, b) => a + b) ~/ reviews.length;
