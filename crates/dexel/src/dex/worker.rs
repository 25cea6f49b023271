//! Bazel's persistent-worker protocol: protobuf messages on the standard streams, each after its length as a varint.

use anyhow::{Context, Result, ensure};
use prost::Message;
use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::thread;

/// Bazel adds it to a worker's command line.
pub const FLAG: &str = "--persistent_worker";

/// A request lists every input with its digest, at about 200 bytes each.
const MAX_REQUEST_BYTES: usize = 256 << 20;

/// The fields that matter here.
#[derive(Message)]
struct WorkRequest {
    #[prost(string, repeated, tag = "1")]
    arguments: Vec<String>,
    /// Zero unless requests are multiplexed.
    #[prost(int32, tag = "3")]
    request_id: i32,
    #[prost(bool, tag = "4")]
    cancel: bool,
    /// Where the request's relative paths start.
    #[prost(string, tag = "6")]
    sandbox_dir: String,
}

#[derive(Message)]
struct WorkResponse {
    #[prost(int32, tag = "1")]
    exit_code: i32,
    #[prost(string, tag = "2")]
    output: String,
    #[prost(int32, tag = "3")]
    request_id: i32,
}

/// Answers requests until the input ends. `common` goes before each one's arguments.
pub fn serve(common: &[OsString]) -> Result<()> {
    let mut input = io::stdin().lock();
    thread::scope(|scope| {
        while let Some(request) = receive(&mut input).context("standard input does not hold Bazel's work requests")? {
            match request {
                // The protocol lets a cancelled request run to its usual response.
                WorkRequest { cancel: true, .. } => {}
                WorkRequest { request_id: 0, .. } => send(&answer(common, request))?,
                // A failure to send means that Bazel is gone, and then the input ends too.
                _ => _ = scope.spawn(move || send(&answer(common, request))),
            }
        }
        Ok(())
    })
}

fn receive(input: &mut impl BufRead) -> Result<Option<WorkRequest>> {
    let mut prefix = Vec::new();
    for byte in input.take(10).bytes() {
        prefix.push(byte?);
        if prefix.last().is_some_and(|byte| byte & 0x80 == 0) {
            break;
        }
    }
    if prefix.is_empty() {
        return Ok(None);
    }
    let (length, mut bytes) = (prost::decode_length_delimiter(&prefix[..])?, Vec::new());
    ensure!(length <= MAX_REQUEST_BYTES, "a request of {length} bytes is over the limit of {MAX_REQUEST_BYTES}");
    ensure!(input.take(length as u64).read_to_end(&mut bytes)? == length, "it ends in the middle of a request");
    Ok(Some(WorkRequest::decode(&bytes[..])?))
}

fn answer(common: &[OsString], request: WorkRequest) -> WorkResponse {
    let arguments = common.iter().cloned().chain(request.arguments.into_iter().map(OsString::from)).collect();
    let (mut out, mut warnings) = (Vec::new(), Vec::new());
    let error = super::execute(arguments, Path::new(&request.sandbox_dir), &mut out, &mut warnings).err();
    let mut output = String::from_utf8_lossy(&[out, warnings].concat()).into_owned();
    output.extend(error.iter().map(|error| format!("error: {error:#}\n")));
    WorkResponse { exit_code: error.is_some().into(), output, request_id: request.request_id }
}

fn send(response: &WorkResponse) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(&response.encode_length_delimited_to_vec())?;
    out.flush()
}
