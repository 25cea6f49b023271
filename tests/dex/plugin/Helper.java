package plugin;

class Helper {
    String word() {
        return "hello";
    }
}
