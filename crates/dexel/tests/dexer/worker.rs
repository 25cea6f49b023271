//! Bazel's worker protocol. Messages are spelled out byte by byte, so that a wrong field number shows.

use crate::Folder;

/// Every message and field here is shorter than 128 bytes, so a length takes one.
fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&[bytes.len() as u8], bytes].concat()
}

fn text_field(number: u8, text: &[u8]) -> Vec<u8> {
    [vec![number << 3 | 2], with_length(text)].concat()
}

fn request(line: &str, other_fields: &[&[u8]]) -> Vec<u8> {
    let arguments = line.split_whitespace().flat_map(|word| text_field(1, word.as_bytes()));
    with_length(&arguments.chain(other_fields.concat()).collect::<Vec<_>>())
}

fn responses(folder: &Folder, requests: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut worker = folder.command("dex --min-api 26 --persistent_worker");
    let done = worker.write_stdin(requests.concat()).assert().success().stderr("");
    let mut rest = &done.get_output().stdout[..];
    std::iter::from_fn(|| {
        let length = usize::from(*rest.split_off_first()?);
        Some(rest.split_off(..length).unwrap().to_vec())
    })
    .collect()
}

#[test]
fn plain_requests_are_answered_in_turn_and_a_failure_is_not_the_end() {
    let folder = Folder::new();
    let input = text_field(2, &text_field(1, b"in/Part.class"));
    let requests = [request("--debug --release", &[]), request("--output served in/Part.class", &[&input])];
    let message = b"error: --release: --debug and --release cannot both be given\n";
    assert_eq!(responses(&folder, &requests), [[vec![1 << 3, 1], text_field(2, message)].concat(), vec![]]);
    folder.dex("--min-api 26 in/Part.class");
    assert!(folder.read("served/classes.dex") == folder.read("classes.dex"));
}

#[test]
fn multiplexed_requests_are_each_answered_once_in_their_sandboxes() {
    let (folder, sandbox) = (Folder::new(), text_field(6, b"in"));
    let work = (1..=20).map(|id| request(&format!("--output {id}.zip Part.class"), &[&[3 << 3, id], &sandbox]));
    let cancellation = request("", &[&[3 << 3, 7], &[4 << 3, 1]]);
    let mut answers = responses(&folder, &work.chain([cancellation]).collect::<Vec<_>>());
    answers.sort();
    assert_eq!(answers, (1..=20).map(|id| [3 << 3, id]).collect::<Vec<_>>());
    assert!((2..=20).all(|id| folder.read(&format!("in/{id}.zip")) == folder.read("in/1.zip")));
}

#[test]
fn other_input_ends_the_worker_with_a_message() {
    let folder = Folder::new();
    for (input, cause) in [(&b"{\"arguments\": []}"[..], "in the middle"), (b"\xff\xff\xff\xff\x7f", "over the limit")]
    {
        let failed = folder.command("dex --persistent_worker").write_stdin(input).assert().code(1).stdout("");
        assert!(String::from_utf8_lossy(&failed.get_output().stderr).contains(cause));
    }
}
