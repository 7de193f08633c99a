//! Pairs each kind of request with its response, so that callers and handlers never see the envelope.

use stipple_proto::{
    ConfigRequest, ConfigResponse, MembershipRequest, MembershipResponse, ReplicaRequest, ReplicaResponse,
    ShardRequest, ShardResponse, request, response, shard_request,
};

/// One kind of request, such as a `ShardRequest`.
pub trait Message: Clone + Send + Sync + 'static {
    type Response: Send + 'static;
    /// Tells the services of one group apart.
    const KIND: u8;

    fn wrap(self) -> request::Body;
    fn unwrap(body: request::Body) -> Option<Self>;
    fn wrap_response(response: Self::Response) -> response::Body;
    fn unwrap_response(body: response::Body) -> Option<Self::Response>;
}

/// Whether the request fetches the next piece of something large.
pub(crate) fn asks_for_much(body: &request::Body) -> bool {
    use shard_request::Kind::{BackupRead, GetMore};
    matches!(body, request::Body::Shard(ShardRequest { kind: Some(GetMore(_) | BackupRead(_)) }))
}

macro_rules! messages {
    ($($kind:literal $variant:ident: $request:ty => $response:ty,)*) => {
        pub(crate) fn kind(body: &request::Body) -> u8 {
            match body {
                $(request::Body::$variant(_) => $kind,)*
            }
        }

        $(impl Message for $request {
            type Response = $response;
            const KIND: u8 = $kind;

            fn wrap(self) -> request::Body {
                request::Body::$variant(self)
            }

            fn unwrap(body: request::Body) -> Option<Self> {
                if let request::Body::$variant(request) = body { Some(request) } else { None }
            }

            fn wrap_response(response: $response) -> response::Body {
                response::Body::$variant(response)
            }

            fn unwrap_response(body: response::Body) -> Option<$response> {
                if let response::Body::$variant(response) = body { Some(response) } else { None }
            }
        })*
    };
}

messages! {
    0 Replica: ReplicaRequest => ReplicaResponse,
    1 Config: ConfigRequest => ConfigResponse,
    2 Shard: ShardRequest => ShardResponse,
    3 Membership: MembershipRequest => MembershipResponse,
}
