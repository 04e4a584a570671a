//! A program written against the released commit, which uses the items that have since moved to another
//! crate. `cargo xtask semver` cannot follow those. Add to it when an item moves; never change a line.

use std::{error::Error, fmt::Debug, io};

use band_mcp_local_server::engine::Engine;

fn is_value<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
fn is_handle<T: Debug + Send + Sync + Unpin + 'static>() {}
fn is_error<T: Error + Eq>() {}
fn sendable<T: Future<Output = ()> + Send>(future: T) -> T {
    future
}

macro_rules! uses_mounted_servers {
    ($test:ident, $($module:ident)::+) => {
        #[tokio::test]
        async fn $test() {
            use $($module)::+::{HttpUpstream, MountError, Mounts, StdioUpstream, Upstream};

            is_value::<(Upstream, HttpUpstream, StdioUpstream, MountError)>();
            is_handle::<Mounts>();
            is_error::<MountError>();

            let engine = Engine::builder("band", ()).build().unwrap();
            let program: StdioUpstream =
                Upstream::stdio("notes", "./no-such-program").args(["--folder"]).env("NAME", "value");
            let mounts: Mounts = Mounts::start(&engine, [program.clone()]).unwrap();
            engine.settled().await;
            let problem: Option<String> = mounts.problem("notes");
            assert!(problem.is_some());
            sendable(mounts.close()).await;

            let remote: HttpUpstream = Upstream::http("docs", "not a URL")
                .header("X-Team", "red")
                .bearer("token")
                .rotating_header("X-Pass", || io::Result::Ok(String::from("pass")));
            let engine = Engine::builder("band", ()).build().unwrap();
            let both = vec![Upstream::from(program), Upstream::from(remote)];
            let refusal: MountError = Mounts::start(&engine, both).unwrap_err();
            assert_eq!(refusal.server(), "docs");
        }
    };
}

uses_mounted_servers!(by_the_transports_path, band_mcp_transport::client);
uses_mounted_servers!(by_the_local_servers_path, band_mcp_local_server::mount);

#[test]
fn both_paths_name_the_same_types() {
    let program = band_mcp_transport::client::Upstream::stdio("notes", "notes");
    let upstream: band_mcp_local_server::mount::Upstream = program.into();
    assert!(format!("{upstream:?}").contains("notes"));
}
