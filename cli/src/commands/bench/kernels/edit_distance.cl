// The edit distance from one query to words of differing lengths, with a row in private memory.

#define LONGEST 48

kernel void edit_distance(constant char *query, int query_length, global const char *words,
                          global const int *lengths, global int *distances) {
    int id = get_global_id(0);
    int row[LONGEST + 1];
    for (int j = 0; j <= query_length; j++)
        row[j] = j;

    for (int i = 0; i < lengths[id]; i++) {
        char letter = words[id * LONGEST + i];
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 1; j <= query_length; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (letter != query[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    distances[id] = row[query_length];
}
