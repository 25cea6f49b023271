package plugin;

class Part {
    int weight() { return 1; }
    static int bonus() { return 3; }
}
