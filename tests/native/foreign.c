// The C half of Foreign.java.

#include <pthread.h>

typedef struct { long whole; double real; } Mixed;
typedef struct { double first, second; } Pair;
typedef struct { long parts[4]; } Large;

Mixed swap_mixed(Mixed value) { return (Mixed){(long)value.real, (double)value.whole}; }

Large reverse_large(Large value) { return (Large){{value.parts[3], value.parts[2], value.parts[1], value.parts[0]}}; }

typedef double Many(signed char, long, long, long, long, long, int, float, double, double, double, double, double,
                    double, double, float, short);

double call_many(Many *callback) { return callback(-1, 2, 3, 4, 5, 6, -7, 0.5f, 1, 2, 3, 4, 5, 6, 7, 8.5f, -9); }

double call_pair(Pair (*callback)(Pair)) {
    Pair result = callback((Pair){1, 2});
    return 10 * result.first + result.second;
}

void call_on_new_thread(void *(*callback)(void *)) {
    pthread_t thread;
    pthread_create(&thread, 0, callback, 0);
    pthread_join(thread, 0);
}
