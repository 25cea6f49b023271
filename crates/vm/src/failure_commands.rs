//! The user's commands for a full heap or a crash.

use std::process::Command;

/// Runs each of the commands, which semicolons separate, and waits for it. `%p` stands for this process's id.
pub fn run(commands: &str) {
    for command in commands.split(';').map(str::trim).filter(|command| !command.is_empty()) {
        let process = std::process::id().to_string();
        let command = command.split("%%").map(|part| part.replace("%p", &process)).collect::<Vec<_>>().join("%");
        println!("#   Executing /bin/sh -c \"{command}\"...");
        if let Err(error) = Command::new("/bin/sh").args(["-c", &command]).status() {
            eprintln!("dexel: cannot run {command}: {error}");
        }
    }
}
