package io.keelmq.nameserver;

import com.google.protobuf.MessageLite;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.keelmq.nameserver.stream.Account;
import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.wire.ProblemException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** Gives each call an account of heap, until the transport has let go of the call and all that was sent on it. */
record CallAccounts(HeapBudget budget) implements ServerInterceptor {
    static final Context.Key<Account> ACCOUNT = Context.key("account");

    private static final int HEAP_BYTES_PER_CALL = 8 * 1024;

    @Override
    public <I, O> ServerCall.Listener<I> interceptCall(
            ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
        CompletableFuture<Login> login = HelloCheck.LOGIN.get();
        if (login == null) {
            return next.startCall(call, headers);
        }
        Account account = budget.open(() -> login.resultNow().user().equals(Login.ADMIN)
                ? ""
                : login.resultNow().user());
        try {
            // Charged at once, since the request may never come. Only a first login by plain secret is still pending.
            if (login.state() == Future.State.SUCCESS) {
                account.add(HEAP_BYTES_PER_CALL);
            }
        } catch (ProblemException full) {
            HelloCheck.refuse(call, full);
            return new ServerCall.Listener<>() {};
        }
        ServerCall.Listener<I> service =
                Contexts.interceptCall(Context.current().withValue(ACCOUNT, account), call, headers, next);
        return new SimpleForwardingServerCallListener<>(service) {
            private boolean refused;

            // A stream's messages are counted by Calls, for as long as each waits.
            @Override
            public void onMessage(I message) {
                try {
                    if (call.getMethodDescriptor().getType().clientSendsOneMessage()) {
                        account.add(heapBytes(message));
                    }
                } catch (ProblemException full) {
                    refused = true;
                    HelloCheck.refuse(call, full);
                    return;
                }
                super.onMessage(message);
            }

            @Override
            public void onHalfClose() {
                if (!refused) {
                    super.onHalfClose();
                }
            }

            @Override
            public void onCancel() {
                account.close();
                super.onCancel();
            }

            @Override
            public void onComplete() {
                account.close();
                super.onComplete();
            }
        };
    }

    static long heapBytes(Object message) {
        return (long) HeapBudget.BYTES_PER_WIRE_BYTE * ((MessageLite) message).getSerializedSize();
    }
}
