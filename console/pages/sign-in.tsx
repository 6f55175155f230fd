import { type ApiError, remember } from '../api.js';
import { sentence } from '../format.js';

export function SignIn({ refusal }: { refusal: ApiError }) {
  if (refusal.status !== 401) {
    return (
      <main className="card sign-in">
        <p role="alert">{sentence(refusal.message)}.</p>
        <button type="button" onClick={() => remember('tenant', undefined)}>
          Back to my own tenant
        </button>
      </main>
    );
  }
  const signIn = (form: FormData) => {
    sessionStorage.removeItem('tenant');
    remember('token', `${form.get('token')}`.trim());
  };
  return (
    <main className="card sign-in">
      <h1 className="brand">
        <img src="console/icon.svg" alt="" /> Sign in to Millrace
      </h1>
      <form action={signIn}>
        <label>
          Token
          <input
            name="token"
            type="password"
            autoComplete="off"
            required
            pattern="\s*[!-~]+\s*"
            ref={(input) => input?.focus()}
          />
        </label>
        {sessionStorage.getItem('token') && (
          <p className="banner failed" role="alert">
            {sentence(refusal.message)}.
          </p>
        )}
        <button type="submit" className="primary">
          Sign in
        </button>
      </form>
      <p className="faint">
        <code>millrace token</code> makes one. It is kept until this tab closes.
      </p>
    </main>
  );
}
