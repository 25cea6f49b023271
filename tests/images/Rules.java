package app;

class Rules {
    static int side() { return 3; }
}
