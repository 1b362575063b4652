//! `serve`: MCP over HTTP.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;
use engine::Identity;
use engine::api::{Refusal, Result};

use super::args::McpArgs;
use super::settings::Settings;
use crate::http::{AllowedHost, AllowedOrigin, Origins, Tls};
use crate::mcp::http;

#[derive(Args)]
pub struct ServeArgs {
    /// The IP address and port; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7419")]
    listen: SocketAddr,
    #[command(flatten)]
    mcp: McpArgs,
    /// A file with a line "NAME TOKEN" for each agent; required off loopback
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Speak TLS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy in front speaks TLS, so plain HTTP may be served off loopback
    #[arg(long)]
    behind_proxy: bool,
    /// Also serve the files that git ignores or that are named like keys, which may hold secrets
    #[arg(long)]
    allow_ignored: bool,
    /// A name by which clients reach this server, besides its address; repeat for more
    #[arg(long = "allow-host", value_name = "HOST")]
    hosts: Vec<AllowedHost>,
    /// A web origin whose pages may call it, such as https://app.example; repeat for more
    #[arg(long = "allow-origin", value_name = "ORIGIN")]
    origins: Vec<AllowedOrigin>,
}

pub fn run(settings: &Settings, args: ServeArgs) -> Result<()> {
    if settings.agent.is_some() {
        return Err(Refusal::argument("serve takes no --agent. Name its agents with --tokens."));
    }
    let ServeArgs { listen, mcp, tokens, hosts, origins, .. } = args;
    let builder = settings.builder()?;
    let engine = builder.open(Identity::passing(None)?)?;
    if args.tls_key.iter().flat_map(|it| it.canonicalize()).any(|it| it.starts_with(builder.root()))
    {
        return Err(Refusal::argument("The key is in the workspace, where agents could read it."));
    }
    let tls = args.tls_cert.zip(args.tls_key).map(|(chain, key)| Tls::load(&chain, &key));
    let access = http::Access {
        listen,
        tokens,
        origins: Origins { hosts, origins },
        tls: tls.transpose()?,
        is_behind_proxy: args.behind_proxy,
        allows_ignored: args.allow_ignored,
    };
    http::serve(&engine, &mcp.options(builder.root().into()), access)
}
